# @package recipe
sl_alpha: 6.0
sl_beta: 0.1
agreement_share: 0.028
