"""The base of the fakes: a real server on loopback that notes each rule its client breaks."""

from aiohttp import web


class FakeServer:
    def __init__(self, ssl=None):
        self.app = web.Application(client_max_size=50_000_000)
        self.violations = []
        self._ssl = ssl

    async def __aenter__(self):
        self._runner = web.AppRunner(self.app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._ssl).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"{'https' if self._ssl else 'http'}://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, error_type, *_):
        await self._runner.cleanup()
        assert error_type or not self.violations, self.violations
