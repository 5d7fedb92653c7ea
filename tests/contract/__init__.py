"""What every fit promises, whichever model it is.

To add a model, list it in `models.py`. What it cannot promise goes in `exceptions.py`.
"""
