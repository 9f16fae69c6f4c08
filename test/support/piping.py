"""Serialized messages through the decoder, the pipeline and the encoders, as both ends take them."""

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages

from quat_gpu_node.columns import Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.outputs.topics import StreamEncoder, outputs_for
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords

MS = 10**6


def turn(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True)


def degrees(batches):
    return np.degrees(np.concatenate([batch.result.rpy for batch in batches]))


class Rig:
    def __init__(self, types, **settings):
        self.pipeline = Pipeline(from_keywords({"topics": list(types), **settings}), open_device("auto"))
        self._decoders = {}
        for topic, type_name in types.items():
            definition = messages.definition(type_name)
            self._decoders[topic] = Decoder(definition, extras=corrected_extras(describe(definition)))
            self.pipeline.add(topic, self._decoders[topic].source)

    def decode(self, topic, serialized, log_time_ns=None):
        return self._decoders[topic].decode(messages.block(serialized, log_time_ns))

    def send(self, topic, serialized, log_time_ns=None):
        return self.pipeline.process({topic: self.decode(topic, serialized, log_time_ns)}, Want.ALL)

    def send_static(self, *transforms, log_time_ns=0):
        decoder = Decoder(messages.definition(messages.TF))
        self.pipeline.learn_transforms(decoder.decode_each([messages.tf(transforms)], [log_time_ns]))
        return self.pipeline.process(self.pipeline.take_waiting(), Want.ALL)

    def published(self, topic, name, serialized):
        """One output's messages, as rosbags reads them."""
        (output,) = [output for output in outputs_for(self._decoders[topic].source) if output.name == name]
        batches = self.pipeline.process({topic: self.decode(topic, serialized)}, Want.ALL, [topic])
        encoder, store = StreamEncoder("ros"), messages.typestore()
        encoded = [raw for batch in batches for raw in encoder.encode(output, batch)[0].tolist()]
        decoded = [store.deserialize_cdr(raw, output.type_name) for raw in encoded]
        assert [bytes(store.serialize_cdr(message, output.type_name)) for message in decoded] == encoded
        return decoded
