import os

from tests.support.raised_rules import RaisedRules

# No test may leave files in the user's home. The tests of the cache choose a folder of their own.
os.environ["TRAINGEN_CACHE"] = ""


def pytest_configure(config):
    config.pluginmanager.register(RaisedRules())
