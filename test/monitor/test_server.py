import json
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from support.monitor import batch, served

from quat_gpu_node.errors import OutputError
from quat_gpu_node.monitor.history import CAPACITY
from quat_gpu_node.monitor.rows import ROW
from quat_gpu_node.monitor.server import serve


@pytest.fixture
def port(board):
    with served(board, names=["Robot.example"]) as url:
        yield urlsplit(url).port


def ask(port, path="/scene", method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    headers = {name.replace("_", "-"): value.format(port=port) for name, value in headers.items()}
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response, body


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9999"}, 200),
        ({"Host": "[::1]:{port}"}, 200),
        ({"Host": "robot.example:{port}", "Origin": "http://robot.example:{port}"}, 200),
        ({"Host": "rebound.example:{port}"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
    ],
)
def test_only_our_own_names_and_origin_are_answered(port, headers, status):
    assert ask(port, **headers)[0].status == status


def test_it_is_read_only_and_serves_no_files(port):
    assert [ask(port, method=method)[0].status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert [ask(port, path)[0].status for path in ("/main.js", "/../server.py", "/scene?0=x")] == [
        404,
        404,
        400,
    ]
    response, body = ask(port, "/")
    assert response.getheader("Content-Security-Policy") == "frame-ancestors 'none'"
    assert b"default-src 'none'" in body


def test_a_browser_that_fell_behind_gets_only_the_history_and_holds_up_no_other(board, port):
    board.add("/node", None, batch(np.arange(3 * CAPACITY) / 1000, (0, 0, 0)))
    path = f"/scene?run={board.run}&0=0"
    with socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 5)
        [stream] = json.loads(ask(port, path)[1])["streams"]
    assert len(stream["rows"]) * 3 // 4 // ROW.itemsize == CAPACITY and stream["samples"] == 3 * CAPACITY


def test_an_impossible_port_is_named(board):
    with pytest.raises(OutputError, match=r"port 99999: .*0-65535"):
        serve(board, None, host="127.0.0.1", port=99999, announce=print)


def test_a_port_in_use_is_named(board, port):
    with pytest.raises(OutputError, match=f"port {port}: it is in use; choose another with --port"):
        serve(board, None, host="127.0.0.1", port=port, announce=print)
