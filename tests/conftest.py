import gc
import os

from tests.support.raised_rules import RaisedRules

# No test may leave files in the user's home. The tests of the cache choose a folder of their own.
os.environ["TRAINGEN_CACHE"] = ""
# Commands that tests call in this process collect garbage as seldom as the real ones do.
gc.set_threshold(200_000, 50, 50)


def pytest_configure(config):
    config.pluginmanager.register(RaisedRules())
