<?xml version="1.0"?>
<!-- The upper body alone, with the chest as its root. The lengths are those of the user file. -->
<robot name="avatar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="prefix" default=""/>
  <xacro:arg name="shoulder" default="0.1858"/>
  <xacro:arg name="upper_arm" default="0.2958"/>
  <xacro:arg name="forearm" default="0.258"/>
  <xacro:arg name="left_shoulder" default="$(arg shoulder)"/>
  <xacro:arg name="left_upper_arm" default="$(arg upper_arm)"/>
  <xacro:arg name="left_forearm" default="$(arg forearm)"/>
  <xacro:arg name="right_shoulder" default="$(arg shoulder)"/>
  <xacro:arg name="right_upper_arm" default="$(arg upper_arm)"/>
  <xacro:arg name="right_forearm" default="$(arg forearm)"/>

  <xacro:include filename="upper_body.xacro"/>
  <xacro:upper_body prefix="$(arg prefix)" shoulder="$(arg shoulder)" upper_arm="$(arg upper_arm)"
                    forearm="$(arg forearm)" waist="true"
                    left="$(arg left_shoulder) $(arg left_upper_arm) $(arg left_forearm)"
                    right="$(arg right_shoulder) $(arg right_upper_arm) $(arg right_forearm)"/>
</robot>
