"""Classify patients and controls from resting-state functional brain networks."""

__version__ = "0.2.0"
