"""Gradient descent, the perceptron and pocket."""
