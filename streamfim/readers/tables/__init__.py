"""What formats give and layouts take: named columns, in bounded blocks of rows."""
