"""The algorithms, and the planner that picks one."""
