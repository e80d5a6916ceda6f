"""pytest's entry point. Without --heapdelta it only declares the options and the markers."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("heapdelta")
    group.addoption("--heapdelta", action="store_true", help="trace the tests, check their limits, and list the worst")
    group.addoption("--heapdelta-sudo", action="store_true", help="the same, with root's rights for the tracer alone")
    group.addoption(
        "--heapdelta-repeat",
        type=int,
        default=0,
        metavar="N",
        help="the same, and run each suspect up to N more times, to tell a first use from a leak",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "limit_leaks(size): with --heapdelta, fail if the test keeps more")
    config.addinivalue_line("markers", "limit_memory(size): with --heapdelta, fail if the test's peak is higher")
    if config.option.heapdelta_repeat < 0:
        raise pytest.UsageError("--heapdelta-repeat cannot be negative: give a count")
    if config.option.heapdelta or config.option.heapdelta_sudo or config.option.heapdelta_repeat:
        from ._session import Session

        config.pluginmanager.register(Session(config), "heapdelta-session")
