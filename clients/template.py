"""The commented settings file that `keyplan robot init` writes."""

HEAD = """\
# A keyplan robot. Metres, radians and seconds, in the arm's base frame with z up.
# If the server demands a key, set KEYPLAN_API_KEY; it does not belong in this file.

name = "{name}"  # Episodes are posted for this name.
server = "http://127.0.0.1:8000"
"""

SIMULATOR = """
# The simulator is a whole robot. For a real one: keyplan robot init --arm xarm --camera realsense
[rig]
driver = "simulator"
task = "cube-movement"  # The table to set; try "Move the yellow cube to the red cross."
seed = 0
"""

CAMERAS = {
    "realsense": """\
width = 640
height = 480
# serial = "..."  # To pick one of several cameras.
# intrinsics = "camera.yaml"  # In place of the factory's: ROS YAML, OpenCV YAML or Open3D JSON.
""",
    "webcam": """\
device = 0  # An index, or a path such as "/dev/video2".
width = 640
height = 480
intrinsics = "camera.yaml"  # ROS YAML, OpenCV YAML or Open3D JSON, for this width and height.
""",
}

REAL = """
# Every line that ends in "= ?" needs your own measurement: fill it in and remove its "#".

# The height of the table's top.
# table_z = ?

[camera]
driver = "{camera}"  # realsense, webcam, or your own as "module:Class"
{camera_options}# `keyplan robot calibrate` stores the camera's pose beside this file; `pose` names another place.

[arm]
driver = "{arm}"  # xarm, ur, or your own as "module:Class". The controller's TCP offset must be zero.
# The controller's IP address, in quotes.
# address = ?
mount_yaw = 0.0  # The flange's yaw at which the board faces along +x.

[tool]
kind = "board"  # Or "stick", with `radius` in place of width and thickness.
# width = ?
# thickness = ?
# From the flange to the tip. Too small a value drives the tool into the table.
# length = ?

[workspace]  # The tool's centre stays inside. Each is [low, high].
# x = ?
# y = ?

[motion]
enabled = false  # A dry run: the moves are printed, not made. Turn it on after `keyplan robot check`.
# Where the arm waits out of the camera's view, as [x, y].
# home = ?
# The tool's least and greatest distance from the arm's base, as [least, greatest].
# reach = ?
push_speed = 0.08  # Speeds are capped at 0.25.
travel_speed = 0.15
push_height = 0.003  # Of the tip above the table.
travel_height = 0.12  # Must clear the tallest thing on the table.
"""


def template(name: str, arm: str, camera: str) -> str:
    if arm == "simulator":
        return HEAD.format(name=name) + SIMULATOR
    return HEAD.format(name=name) + REAL.format(arm=arm, camera=camera, camera_options=CAMERAS[camera])
