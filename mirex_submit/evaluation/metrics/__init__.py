"""The metrics of each target type. Only these modules and the report depend on the target type."""
