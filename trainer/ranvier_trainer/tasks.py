"""From a table to a trained network, whatever the task."""

from ranvier_proto.runtime.results import result_names
from ranvier_trainer.data.dataset import build_dataset
from ranvier_trainer.data.table import Table
from ranvier_trainer.networks.job import Job, Trained
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tables.train import train_on_table


def is_forecast(options: TrainOptions) -> bool:
    return bool(options.time or options.horizon is not None or options.task == "forecasting")


def fit_table(table: Table, job: Job) -> Trained:
    if is_forecast(job.options):
        from ranvier_trainer.forecasting.train import train_forecaster

        return train_forecaster(table, job)
    dataset = build_dataset(table, job.options, job.like)
    del table  # Its cells take as much memory as the dataset.
    result_names(dataset.manifest)  # A clash among them should stop the run now.
    for line in dataset.notes:
        job.note(line)
    return train_on_table(dataset, job)
