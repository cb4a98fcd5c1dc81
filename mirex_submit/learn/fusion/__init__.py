"""The default system: one kernel per feature block, and kernel ridge regression on their weighted sum."""
