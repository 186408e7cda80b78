"""neuralforecast's LSTM at its defaults, for benchmarks/series.py: prints its MAE and seconds."""

import logging
import sys
import time
import warnings

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.models import LSTM

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")
values, cut, horizon = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
frame = pd.DataFrame({"unique_id": 0, "ds": np.arange(len(values)), "y": values})
model = LSTM(h=horizon, enable_progress_bar=False, logger=False)
forecaster = NeuralForecast([model], freq=1)
start = time.perf_counter()
forecaster.fit(frame[:cut])
seconds = time.perf_counter() - start

# Each later origin's history is a series of its own, so that one call forecasts them all.
origins, lags = np.arange(cut, len(values) - horizon + 1), forecaster.models[0].input_size
rows = (origins[:, None] + np.arange(-lags, 0)).ravel()
histories = pd.DataFrame({"unique_id": origins.repeat(lags), "ds": rows, "y": values[rows]})
forecasts = forecaster.predict(histories)
print(np.abs(forecasts["LSTM"] - values[forecasts["ds"]]).mean(), seconds)
