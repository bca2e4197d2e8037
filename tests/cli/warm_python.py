"""An interpreter for --python that has already imported Transformers, which otherwise takes seconds each time.

A server imports it once. The "interpreter" hands its streams to the server, which forks and runs the script.
"""

import contextlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys

CLIENT = """#!{python} -IS
import json, os, socket, sys
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.connect({address!r})
socket.send_fds(server, [json.dumps([os.getcwd(), sys.argv[1:]]).encode()], [0, 1, 2])
server.recv(1)
"""


@contextlib.contextmanager
def warm_python(folder):
    address, client = str(folder / "socket"), folder / "python"
    client.write_text(CLIENT.format(python=sys.executable, address=address))
    client.chmod(0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        with subprocess.Popen(
            [sys.executable, __file__], stdin=listener, env={"USE_HUB_KERNELS": "0", **os.environ}
        ) as server:
            try:
                yield client
            finally:
                server.kill()


def serve():
    import peft  # noqa: F401
    import torch._dynamo  # noqa: F401
    import transformers.models.llama.modeling_llama  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=os.dup(0))
    while True:
        with listener.accept()[0] as connection:
            message, streams, _, _ = socket.recv_fds(connection, 1 << 16, 3)
            if os.fork() == 0:
                folder, sys.argv = json.loads(message)
                os.chdir(folder)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                runpy.run_path(sys.argv[0], run_name="__main__")
            for stream in streams:
                os.close(stream)


if __name__ == "__main__":
    serve()
