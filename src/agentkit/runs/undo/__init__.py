"""A run's `undo/` folder: what each turn changed in the writable folders.

versions     one state of a file, link or folder
turns        the folder's format
recording    writing it
restoring    putting a turn's files back
patch        showing it as a diff
"""
