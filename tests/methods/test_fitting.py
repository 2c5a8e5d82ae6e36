import random
import time
from concurrent.futures import ThreadPoolExecutor

from autofs.methods.fitting import seed_global_random


def test_seed_global_random_isolates_threads():
    def draw_number(seed):
        with seed_global_random(seed):
            time.sleep(0.01)
            return random.random()

    with ThreadPoolExecutor(3) as executor:
        assert list(executor.map(draw_number, range(3))) == [random.Random(seed).random() for seed in range(3)]
