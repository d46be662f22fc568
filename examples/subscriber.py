"""Print the reports of `gr-amc scan --zmq`. It needs only pyzmq: python subscriber.py [ADDRESS [LABEL]]"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:5555")
socket.subscribe(sys.argv[2] if sys.argv[2:] else "")
while True:
    report = json.loads(socket.recv_multipart()[1])
    print(f"{report['center_frequency'] / 1e6:.3f} MHz  {report['label']}  {report['confidence']:.0%}", flush=True)
