"""The record that every data set reader returns, and its images. No Lightning."""
