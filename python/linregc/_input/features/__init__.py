"""How columns become features: factors, their levels, and the terms of a model."""
