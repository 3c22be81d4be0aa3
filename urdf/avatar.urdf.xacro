<?xml version="1.0"?>
<!-- The upper body alone, with the chest as its root. The lengths are those of the user file. -->
<robot name="avatar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="prefix" default=""/>
  <xacro:arg name="shoulder" default="0.1858"/>
  <xacro:arg name="upper_arm" default="0.2958"/>
  <xacro:arg name="forearm" default="0.258"/>

  <xacro:include filename="upper_body.xacro"/>
  <xacro:upper_body prefix="$(arg prefix)" shoulder="$(arg shoulder)" upper_arm="$(arg upper_arm)"
                    forearm="$(arg forearm)" waist="true"/>
</robot>
