"""Training. Apart from `options` and `recipes`, it needs the train extra; scoring never imports it."""
