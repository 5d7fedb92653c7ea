"""Turns other libraries' arrays, frames and columns into the views that the core reads."""
