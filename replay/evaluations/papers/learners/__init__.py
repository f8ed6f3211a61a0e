"""The batch classifiers that the first two papers ran in Weka."""
