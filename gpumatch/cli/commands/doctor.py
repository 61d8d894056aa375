"""`gpumatch doctor`."""

import click


@click.command()
def doctor() -> None:
    """Say what hardware and libraries there are, and check a GPU against the CPU."""
    from gpumatch.cluster.devices import plan_device, start_device
    from gpumatch.cluster.machine import describe_machine, describe_path
    from gpumatch.compute.device import CPU, why_no_gpu

    device = plan_device("auto", "auto", why_no_gpu())
    for name, value in (describe_machine() | describe_path(device)).items():
        click.echo(f"{name:<12}{value}")
    start_device(device)
    click.echo(f"{'check':<12}{'none, as there is no GPU' if device is CPU else 'the GPU equals the CPU on a sample'}")
