# @package recipe
label_model: ${on_frozen_features:}
