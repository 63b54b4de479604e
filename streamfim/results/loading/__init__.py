"""Result files as tables again."""
