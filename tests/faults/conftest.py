def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("seeds"):
        is_full = metafunc.config.getoption("--all-faults")
        metafunc.parametrize("seed", range(marker.kwargs["full" if is_full else "short"]))
