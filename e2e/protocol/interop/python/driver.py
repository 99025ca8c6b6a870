"""The official Python client under remote control, with the orders of node/driver.js."""

import json
import logging
import os
import sys
import traceback
from contextlib import AsyncExitStack

import anyio
import httpx
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

complaints = []


class Complaints(logging.Handler):
    """The client only logs a message that it cannot read."""

    def emit(self, record):
        complaints.append(record.getMessage())


class Driver:
    async def connect(self, order):
        self.stack = AsyncExitStack()
        enter = self.stack.enter_async_context
        headers = {"Authorization": "Bearer " + order.get("token", "")}
        if order["transport"] == "stdio":
            server = StdioServerParameters(command=order["command"], args=["stdio"], env=order["env"])
            transport = stdio_client(server, errlog=self.stack.enter_context(open(os.devnull, "w")))
        elif order["transport"] == "sse":
            transport = sse_client(order["url"], headers=headers)
        else:
            http = await enter(httpx.AsyncClient(headers=headers, timeout=30))
            transport = streamable_http_client(order["url"], http_client=http)
        read, write, *_ = await enter(transport)
        self.session = await enter(ClientSession(read, write))
        # It accepts older revisions but has no option to ask for one.
        types.LATEST_PROTOCOL_VERSION = order["revision"]
        return {"revision": (await self.session.initialize()).protocolVersion}

    async def list(self, order):
        return {"tools": [tool.name for tool in (await self.session.list_tools()).tools]}

    async def call(self, order):
        steps = []

        async def note(progress, total, message):
            steps.append(progress)

        callback = note if order.get("wantProgress") else None
        result = await self.session.call_tool(order["name"], order["arguments"], progress_callback=callback)
        return {"result": result.model_dump(mode="json", exclude_none=True), "progress": len(steps)}

    async def close(self, order):
        await self.stack.aclose()
        return {}


async def main():
    logging.getLogger().addHandler(Complaints(logging.WARNING))
    driver = Driver()
    async for line in anyio.wrap_file(sys.stdin):
        order = json.loads(line)
        try:
            reply = await getattr(driver, order["do"])(order)
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps({**reply, "complaints": complaints}), flush=True)
        complaints.clear()


anyio.run(main)
