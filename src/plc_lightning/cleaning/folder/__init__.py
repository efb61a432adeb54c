"""The cleaning folder, and exports."""
