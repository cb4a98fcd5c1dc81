"""Signal processing shared by the descriptors and the views."""
