"""The label buffer, the prediction window, and the rules that correct labels. Pure torch."""
