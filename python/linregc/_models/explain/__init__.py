"""What a fit says about the raw columns: its marginal effects, and its curves."""
