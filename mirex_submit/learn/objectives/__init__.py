"""What training needs to know about a target type: its encoding, loss and calibration."""
