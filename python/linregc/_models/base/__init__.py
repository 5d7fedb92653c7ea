"""What the fits share: predictions, standard errors and reports."""
