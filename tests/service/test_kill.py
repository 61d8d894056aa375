import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx

from gpumatch import Enricher
from tests.service.serving import enrich, stored_transactions


def test_a_killed_server_loses_nothing_that_it_acknowledged(catalog_location):
    acknowledged, numbers = {}, count(100)

    def send(url):
        with suppress(httpx.TransportError), httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            for number in numbers:
                descriptor = f"STARBUCKS #{number}" if number % 50 else f"{number:x}QUOR TOYS"
                acknowledged[str(number)] = descriptor, enrich(client, descriptor, id=number)

    command = [sys.executable, "-m", "gpumatch", "serve", "--catalog", catalog_location]
    command += ["--port", "0", "--lookup-every", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(6) as pool:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[1]
            senders = [pool.submit(send, url) for _ in range(6)]
            while len(acknowledged) < 150 and not any(sender.done() for sender in senders):
                time.sleep(0.005)
        finally:
            server.kill()
    assert len(acknowledged) >= 150
    assert [sender.result() for sender in senders] == [None] * 6
    with Enricher(catalog_location) as enricher:
        assert set(stored_transactions(enricher.enrichment.catalog)) >= set(acknowledged)
        descriptors, answers = zip(*acknowledged.values(), strict=True)
        assert enricher.enrich_all([{"descriptor": text} for text in descriptors], record=False) == list(answers)
