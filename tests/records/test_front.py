import numpy as np
import pytest
from moocore import is_nondominated

from autofs.records.front import compute_pareto_front, select_compact_point, select_representative_points
from autofs.records.trial import Candidate


def build_candidates(pairs):
    return [Candidate(trial, size, size, 5000 - size, score, []) for trial, (size, score) in enumerate(pairs)]


@pytest.mark.parametrize("seed", range(20))
def test_pareto_front_matches_moocore(seed):
    rng = np.random.default_rng(seed)
    pairs = list(zip(rng.integers(1, 30, 60).tolist(), (rng.integers(0, 20, 60) / 20).tolist(), strict=True))
    expected = np.array(pairs)[is_nondominated(pairs, maximise=[False, True])]
    front = compute_pareto_front(build_candidates(pairs), "terms")
    assert [[candidate.terms, candidate.score] for candidate in front] == sorted(expected.tolist())


def test_pareto_front_measures_size_in_dimensions():
    front = compute_pareto_front(build_candidates([(10, 0.5), (4000, 0.9)]), "dimensions")
    assert [candidate.terms for candidate in front] == [4000]


def test_compact_point_is_smallest_within_tolerance():
    assert select_compact_point(build_candidates([(5, 0.889), (10, 0.89), (20, 0.895), (50, 0.9)])).terms == 10


def test_representative_points_include_ends_and_compact_point():
    front = build_candidates([(size, 1 - 1 / size) for size in range(2, 400)])
    selected = select_representative_points(front, "terms", 12)
    assert len(selected) == 12
    assert all(point in selected for point in (front[0], select_compact_point(front), front[-1]))
