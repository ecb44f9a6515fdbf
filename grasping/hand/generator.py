"""The flow-matching DiT over one grasp token and eight contact tokens.

For x_t = (1 - t) noise + t grasp, it gives the velocity E[grasp - noise | x_t].
"""

import torch
from torch import Tensor, nn

from keyplan.grasping.hand import segmenter
from keyplan.grasping.hand.layers import HEADS, WAVES, Nearby, Stored, Text, apart, mlp, waves
from keyplan.grasping.hand.segmenter import Patches
from keyplan.grasping.hand.tokens import CONTACT_VALUES, CONTACTS, GRASP_VALUES, split

WIDTH, DEPTH = 160, 6


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(6 * WIDTH))
        self.query_key_value, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.look, self.mix = Nearby(WIDTH, WIDTH), mlp(WIDTH, 3 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor, setting: Tensor, places: Tensor, patches: Patches, distances: Tensor) -> Tensor:
        """`tokens` are (shapes, grasps, 9, WIDTH), and `setting` scales and shifts what each step reads."""
        scales_and_shifts = torch.unflatten(setting + self.own, -1, (3, 2, WIDTH))

        def normed(step: int) -> Tensor:
            scale, shift = scales_and_shifts[..., step, :, :].unbind(-2)
            return torch.addcmul(shift, nn.functional.layer_norm(tokens, (WIDTH,)), 1 + scale)

        mutual = self.query_key_value(normed(0)).flatten(0, 1).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(mutual[0], mutual[1], mutual[2])
        tokens = tokens + self.out(attended.transpose(1, 2).reshape(tokens.shape))
        looked = self.look(normed(1).flatten(1, 2), places, patches.features, patches.centres, distances)
        tokens = tokens + looked.view(tokens.shape)
        mixed: Tensor = tokens + self.mix(normed(2))
        return mixed


class Generator(Stored):
    FILE = "generator.safetensors"

    def __init__(self) -> None:
        super().__init__()
        self.patch = mlp(segmenter.WIDTH + WAVES, WIDTH, WIDTH)
        self.grasp_in, self.contact_in = mlp(GRASP_VALUES, WIDTH, WIDTH), nn.Linear(CONTACT_VALUES, WIDTH)
        self.place, self.slots = nn.Linear(WAVES, WIDTH), nn.Parameter(0.3 * torch.randn(1 + CONTACTS, WIDTH))
        self.text, self.circumstances = Text(WIDTH), mlp(9 + 4 + WIDTH, WIDTH, WIDTH)
        self.setting = nn.Linear(WIDTH, 6 * WIDTH)
        self.blocks = nn.ModuleList(_Block() for _ in range(DEPTH))
        self.grasp_out, self.contact_out = nn.Linear(WIDTH, GRASP_VALUES), nn.Linear(WIDTH, CONTACT_VALUES)
        for layer in (self.setting, self.grasp_out, self.contact_out):
            nn.init.zeros_(layer.weight)

    def forward(self, state: Tensor, time: Tensor, text: Tensor, patches: Patches, table: Tensor) -> Tensor:
        """`state`, `time` and `text` are (shapes, grasps, ...), with 1 value of time; `table` is (shapes, 4)."""
        patches = Patches(patches.centres, self.patch(torch.cat([patches.features, waves(patches.centres)], dim=-1)))
        grasp, contacts = split(state)
        likely = time / (time**2 + (1 - time) ** 2)
        places = torch.cat([grasp[..., None, :3], contacts[..., :3]], dim=-2) * likely[..., None]
        whole = torch.cat([table, patches.features.mean(dim=1)], dim=-1)[:, None].expand(-1, state.shape[1], -1)
        setting = self.circumstances(torch.cat([waves(3 * time), whole], dim=-1)) + self.text(text)
        tokens = torch.cat([self.grasp_in(grasp)[..., None, :], self.contact_in(contacts)], dim=-2)
        tokens = tokens + self.place(waves(places)) + self.slots + setting[..., None, :]
        setting, places = self.setting(nn.functional.silu(setting))[..., None, :], places.flatten(1, 2)
        distances = apart(places, patches.centres)
        for block in self.blocks:
            tokens = block(tokens, setting, places, patches, distances)
        tokens = nn.functional.layer_norm(tokens, (WIDTH,))
        learned = torch.cat([self.grasp_out(tokens[..., 0, :]), self.contact_out(tokens[..., 1:, :]).flatten(-2)], -1)
        return learned.float()
