"""The systems of Pérez-Sancho et al.: classifiers of the windows of a melody, and their ensembles."""
