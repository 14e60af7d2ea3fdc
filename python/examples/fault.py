from pathlib import Path

import pandas as pd

import streamlearner

frame = pd.read_csv(Path(__file__).parents[2] / "datasets/pumps.csv")
alerts = streamlearner.detect(frame, emit="alerts")
print(alerts[alerts.status == "closed"][["start_time", "machine", "explanation"]].to_string())
streamlearner.plot(frame, alerts).savefig("fault.png")
