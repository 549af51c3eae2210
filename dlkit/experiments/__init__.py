"""The numbers behind each figure and table of the papers. Nothing here draws."""
