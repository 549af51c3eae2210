"""Figures and tables for the results that the library and the experiments return."""
