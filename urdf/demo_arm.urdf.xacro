<?xml version="1.0"?>
<!--
  A seven-joint right arm on a post, with a two-finger gripper. At zero it hangs straight down.

  The shoulder's first axis is tilted up and the wrist is roll, pitch, yaw, which puts both of their
  singularities where a person's arm seldom goes.
-->
<robot name="demo_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="tilt" value="0.35"/>
  <material name="shell"><color rgba="0.68 0.73 0.79 1"/></material>
  <material name="motor"><color rgba="0.95 0.45 0.12 1"/></material>
  <material name="frame"><color rgba="0.25 0.28 0.33 1"/></material>

  <xacro:macro name="part" params="colour xyz:='0 0 0' rpy:='0 0 0' *shape">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="rod" params="radius length colour:=shell xyz:='0 0 0' rpy:='0 0 0'">
    <xacro:part colour="${colour}" xyz="${xyz}" rpy="${rpy}">
      <cylinder radius="${radius}" length="${length}"/>
    </xacro:part>
  </xacro:macro>

  <!-- The mass is that of a solid ball of this radius. -->
  <xacro:macro name="mass" params="kg radius z:=0">
    <inertial>
      <origin xyz="0 0 ${z}"/>
      <mass value="${kg}"/>
      <inertia ixx="${.4*kg*radius**2}" iyy="${.4*kg*radius**2}" izz="${.4*kg*radius**2}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="motor" params="name parent child axis lower upper effort speed xyz:='0 0 0' rpy:='0 0 0'">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="${axis}"/>
      <limit lower="${lower}" upper="${upper}" effort="${effort}" velocity="${speed}"/>
    </joint>
  </xacro:macro>

  <link name="stand">
    <xacro:rod radius=".22" length=".03" xyz="0 0 .015" colour="frame"/>
    <xacro:rod radius=".04" length="1.34" xyz="0 0 .67" colour="frame"/>
    <xacro:part colour="frame" xyz="0 0 1.335"><sphere radius=".06"/></xacro:part>
    <xacro:rod radius=".045" length=".16" xyz="0 ${-.07*cos(tilt)} ${1.335 + .07*sin(tilt)}"
               rpy="${pi/2 - tilt} 0 0" colour="frame"/>
  </link>

  <xacro:motor name="shoulder_pitch" parent="stand" child="shoulder_yoke" xyz="0 ${-.2*cos(tilt)} ${1.335 + .2*sin(tilt)}"
               rpy="${-tilt} 0 0" axis="0 1 0" lower="-3.6" upper="2" effort="80" speed="6"/>
  <link name="shoulder_yoke">
    <xacro:rod radius=".05" length=".06" xyz="0 .04 0" rpy="${pi/2} 0 0"/>
    <xacro:mass kg="1" radius=".05"/>
  </link>

  <xacro:motor name="shoulder_roll" parent="shoulder_yoke" child="shoulder" rpy="${tilt} 0 0" axis="-1 0 0"
               lower="-1" upper="2.6" effort="80" speed="6"/>
  <link name="shoulder">
    <xacro:rod radius=".052" length=".11" rpy="0 ${pi/2} 0" colour="motor"/>
    <xacro:mass kg="1" radius=".05"/>
  </link>

  <xacro:motor name="shoulder_yaw" parent="shoulder" child="upper_arm" axis="0 0 1" lower="-2.8" upper="2.8"
               effort="40" speed="6"/>
  <link name="upper_arm">
    <xacro:rod radius=".037" length=".27" xyz="0 0 -.16"/>
    <xacro:mass kg="1.5" radius=".12" z="-.16"/>
  </link>

  <xacro:motor name="elbow" parent="upper_arm" child="elbow" xyz="0 0 -.32" axis="0 -1 0" lower="0" upper="2.55"
               effort="40" speed="6"/>
  <link name="elbow">
    <xacro:rod radius=".044" length=".09" rpy="${pi/2} 0 0" colour="motor"/>
    <xacro:mass kg=".7" radius=".045"/>
  </link>

  <xacro:motor name="wrist_roll" parent="elbow" child="forearm" axis="0 0 1" lower="-2.9" upper="2.9" effort="12" speed="9"/>
  <link name="forearm">
    <xacro:rod radius=".03" length=".24" xyz="0 0 -.14"/>
    <xacro:mass kg=".8" radius=".1" z="-.14"/>
  </link>

  <xacro:motor name="wrist_pitch" parent="forearm" child="wrist" xyz="0 0 -.28" axis="0 1 0" lower="-1.4" upper="1.4"
               effort="12" speed="9"/>
  <link name="wrist">
    <xacro:part colour="motor"><sphere radius=".037"/></xacro:part>
    <xacro:mass kg=".3" radius=".035"/>
  </link>

  <xacro:motor name="wrist_yaw" parent="wrist" child="palm" axis="1 0 0" lower="-1.7" upper="1.7" effort="12" speed="9"/>
  <link name="palm">
    <xacro:rod radius=".022" length=".04" xyz="0 0 -.04"/>
    <xacro:part colour="frame" xyz="0 0 -.07"><box size=".04 .1 .03"/></xacro:part>
    <xacro:mass kg=".4" radius=".05" z="-.06"/>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="palm"/>
    <child link="tool"/>
    <origin xyz="0 0 -.085" rpy="${pi} 0 0"/>
  </joint>
  <link name="tool"/>

  <xacro:macro name="finger" params="name sign">
    <joint name="${name}" type="prismatic">
      <parent link="tool"/>
      <child link="${name}"/>
      <origin xyz="0 ${.042*sign} 0"/>
      <axis xyz="0 ${-sign} 0"/>
      <limit lower="0" upper=".036" effort="40" velocity=".2"/>
      <xacro:if value="${sign == -1}"><mimic joint="finger"/></xacro:if>
    </joint>
    <link name="${name}">
      <xacro:part colour="shell" xyz="0 0 .035"><box size=".022 .012 .07"/></xacro:part>
      <xacro:mass kg=".05" radius=".03" z=".035"/>
    </link>
  </xacro:macro>
  <xacro:finger name="finger" sign="1"/>
  <xacro:finger name="other_finger" sign="-1"/>
</robot>
