"""Cores and workers from the files that Linux shows a container."""

import os

import pytest

from ranvier_proto import cores
from tiny_models import put

OLD = "2:cpuset:/\n1:cpu,cpuacct:/docker/abc\n0::/\n"
PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/a/b\n", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/a/b\n", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "25000 50000"}, 0.5),
        (OLD, PERIOD | {"cpu/cpu.cfs_quota_us": "300000\n"}, 3),
        (OLD, PERIOD | {"cpu/cpu.cfs_quota_us": "-1\n"}, None),
        (None, {}, None),
    ],
)
def test_the_quota_is_the_lowest_of_the_groups_above_the_process(tmp_path, groups, files, quota):
    if groups:
        put(tmp_path / "proc/self/cgroup", groups)
    for name, content in files.items():
        put(tmp_path / "sys/fs/cgroup" / name, content)
    assert cores.cpu_quota(tmp_path) == quota


@pytest.mark.parametrize(
    ("host", "quota", "available", "workers"),
    [(64, 0.25, 1, 1), (64, 7.5, 8, 8), (2, 8, 2, 2), (64, None, 64, 4), (2, None, 2, 2)],
)
def test_workers_follow_the_quota(monkeypatch, host, quota, available, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(host), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    assert (cores.available_cores(), cores.serving_workers()) == (available, workers)
