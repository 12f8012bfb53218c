"""Grades a class into an output directory: batch runs, marks.csv, grade files and posting to Canvas."""
