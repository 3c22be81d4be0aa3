<?xml version="1.0"?>
<!--
  A seven-joint right arm on a post, with a two-finger gripper. At zero it hangs straight down.
  With pair:=true it has a left arm too, and each arm's names begin with its side.

  The shoulder's first axis is tilted up and the wrist is roll, pitch, yaw, which puts both of their
  singularities where a person's arm seldom goes.
-->
<robot name="demo_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="pair" default="false"/>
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

  <xacro:macro name="bracket" params="side">
    <xacro:rod radius=".045" length=".16" xyz="0 ${-.07*side*cos(tilt)} ${1.335 + .07*sin(tilt)}"
               rpy="${side*(pi/2 - tilt)} 0 0" colour="frame"/>
  </xacro:macro>

  <link name="stand">
    <xacro:rod radius=".22" length=".03" xyz="0 0 .015" colour="frame"/>
    <xacro:rod radius=".04" length="1.34" xyz="0 0 .67" colour="frame"/>
    <xacro:part colour="frame" xyz="0 0 1.335"><sphere radius=".06"/></xacro:part>
    <xacro:bracket side="1"/>
    <xacro:if value="$(arg pair)"><xacro:bracket side="-1"/></xacro:if>
  </link>

  <xacro:macro name="finger" params="name sign prefix">
    <joint name="${prefix}${name}" type="prismatic">
      <parent link="${prefix}tool"/>
      <child link="${prefix}${name}"/>
      <origin xyz="0 ${.042*sign} 0"/>
      <axis xyz="0 ${-sign} 0"/>
      <limit lower="0" upper=".036" effort="40" velocity=".2"/>
      <xacro:if value="${sign == -1}"><mimic joint="${prefix}finger"/></xacro:if>
    </joint>
    <link name="${prefix}${name}">
      <xacro:part colour="shell" xyz="0 0 .035"><box size=".022 .012 .07"/></xacro:part>
      <xacro:mass kg=".05" radius=".03" z=".035"/>
    </link>
  </xacro:macro>

  <!-- side is 1 for a right arm, and -1 for its mirror image. -->
  <xacro:macro name="arm" params="side prefix">
    <xacro:motor name="${prefix}shoulder_pitch" parent="stand" child="${prefix}shoulder_yoke"
                 xyz="0 ${-.2*side*cos(tilt)} ${1.335 + .2*sin(tilt)}" rpy="${-side*tilt} 0 0" axis="0 1 0"
                 lower="-3.6" upper="2" effort="80" speed="6"/>
    <link name="${prefix}shoulder_yoke">
      <xacro:rod radius=".05" length=".06" xyz="0 ${.04*side} 0" rpy="${pi/2} 0 0"/>
      <xacro:mass kg="1" radius=".05"/>
    </link>

    <xacro:motor name="${prefix}shoulder_roll" parent="${prefix}shoulder_yoke" child="${prefix}shoulder"
                 rpy="${side*tilt} 0 0" axis="${-side} 0 0"
                 lower="-1" upper="2.6" effort="80" speed="6"/>
    <link name="${prefix}shoulder">
      <xacro:rod radius=".052" length=".11" rpy="0 ${pi/2} 0" colour="motor"/>
      <xacro:mass kg="1" radius=".05"/>
    </link>

    <xacro:motor name="${prefix}shoulder_yaw" parent="${prefix}shoulder" child="${prefix}upper_arm"
                 axis="0 0 ${side}" lower="-2.8" upper="2.8" effort="40" speed="6"/>
    <link name="${prefix}upper_arm">
      <xacro:rod radius=".037" length=".27" xyz="0 0 -.16"/>
      <xacro:mass kg="1.5" radius=".12" z="-.16"/>
    </link>

    <xacro:motor name="${prefix}elbow" parent="${prefix}upper_arm" child="${prefix}elbow"
                 xyz="0 0 -.32" axis="0 -1 0" lower="0" upper="2.55" effort="40" speed="6"/>
    <link name="${prefix}elbow">
      <xacro:rod radius=".044" length=".09" rpy="${pi/2} 0 0" colour="motor"/>
      <xacro:mass kg=".7" radius=".045"/>
    </link>

    <xacro:motor name="${prefix}wrist_roll" parent="${prefix}elbow" child="${prefix}forearm"
                 axis="0 0 ${side}" lower="-2.9" upper="2.9" effort="12" speed="9"/>
    <link name="${prefix}forearm">
      <xacro:rod radius=".03" length=".24" xyz="0 0 -.14"/>
      <xacro:mass kg=".8" radius=".1" z="-.14"/>
    </link>

    <xacro:motor name="${prefix}wrist_pitch" parent="${prefix}forearm" child="${prefix}wrist"
                 xyz="0 0 -.28" axis="0 1 0" lower="-1.4" upper="1.4" effort="12" speed="9"/>
    <link name="${prefix}wrist">
      <xacro:part colour="motor"><sphere radius=".037"/></xacro:part>
      <xacro:mass kg=".3" radius=".035"/>
    </link>

    <xacro:motor name="${prefix}wrist_yaw" parent="${prefix}wrist" child="${prefix}palm"
                 axis="${side} 0 0" lower="-1.7" upper="1.7" effort="12" speed="9"/>
    <link name="${prefix}palm">
      <xacro:rod radius=".022" length=".04" xyz="0 0 -.04"/>
      <xacro:part colour="frame" xyz="0 0 -.07"><box size=".04 .1 .03"/></xacro:part>
      <xacro:mass kg=".4" radius=".05" z="-.06"/>
    </link>

    <joint name="${prefix}tool_mount" type="fixed">
      <parent link="${prefix}palm"/>
      <child link="${prefix}tool"/>
      <origin xyz="0 0 -.085" rpy="${pi} 0 0"/>
    </joint>
    <link name="${prefix}tool"/>

    <xacro:finger name="finger" sign="1" prefix="${prefix}"/>
    <xacro:finger name="other_finger" sign="-1" prefix="${prefix}"/>
  </xacro:macro>

  <xacro:unless value="$(arg pair)"><xacro:arm side="1" prefix=""/></xacro:unless>
  <xacro:if value="$(arg pair)">
    <xacro:arm side="-1" prefix="left_"/>
    <xacro:arm side="1" prefix="right_"/>
  </xacro:if>
</robot>
