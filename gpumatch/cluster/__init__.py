"""Running a pipeline on Dask workers, and resuming it. One process and its work folder need no Dask."""
