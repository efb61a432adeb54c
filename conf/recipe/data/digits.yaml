# @package recipe
# Ten epochs of so few rows would leave the reference network short of fitting them.
reference_epochs: 40
