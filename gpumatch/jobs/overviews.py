from gpumatch.merchants.overviews import NEAR, SURE  # noqa
