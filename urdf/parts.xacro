<?xml version="1.0"?>
<!-- The pieces that the mannequin is made of. Link names take the caller's `prefix`. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="wood"><color rgba="0.93 0.78 0.58 1"/></material>
  <material name="cloth"><color rgba="0.20 0.50 0.64 1"/></material>
  <material name="dark"><color rgba="0.20 0.23 0.28 1"/></material>

  <xacro:macro name="ball" params="radius xyz:='0 0 0' rpy:='0 0 0' colour:=wood">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><sphere radius="${radius}"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <!-- A rod with round ends, from point a to point b. The ends turn with it, so their facets meet its own,
       and it is a hair thinner, so its rims do not show through them. -->
  <xacro:macro name="capsule" params="radius a b colour:=wood">
    <xacro:property name="dx" value="${b[0] - a[0]}"/>
    <xacro:property name="dy" value="${b[1] - a[1]}"/>
    <xacro:property name="dz" value="${b[2] - a[2]}"/>
    <xacro:property name="rpy" value="0 ${atan2(hypot(dx, dy), dz)} ${atan2(dy, dx)}"/>
    <visual>
      <origin xyz="${a[0] + dx/2} ${a[1] + dy/2} ${a[2] + dz/2}" rpy="${rpy}"/>
      <geometry><cylinder radius="${.997*radius}" length="${hypot(dx, dy, dz)}"/></geometry>
      <material name="${colour}"/>
    </visual>
    <xacro:ball radius="${radius}" xyz="${a[0]} ${a[1]} ${a[2]}" rpy="${rpy}" colour="${colour}"/>
    <xacro:ball radius="${radius}" xyz="${b[0]} ${b[1]} ${b[2]}" rpy="${rpy}" colour="${colour}"/>
  </xacro:macro>

  <!-- A slab with round edges, from point a to point b of the xz plane. It reaches wa either side of a, and
       wb either side of b, before the rounding. -->
  <xacro:macro name="cushion" params="radius a b wa wb colour:=wood">
    <xacro:property name="length" value="${hypot(b[0] - a[0], b[2] - a[2])}"/>
    <xacro:capsule radius="${radius}" a="${[a[0], -wa, a[2]]}" b="${[a[0], wa, a[2]]}" colour="${colour}"/>
    <xacro:capsule radius="${radius}" a="${[b[0], -wb, b[2]]}" b="${[b[0], wb, b[2]]}" colour="${colour}"/>
    <xacro:cushion_half m="1"/>
    <xacro:cushion_half m="-1"/>
  </xacro:macro>

  <xacro:macro name="cushion_half" params="m radius:=^ a:=^ b:=^ wa:=^ wb:=^ length:=^ colour:=^">
    <xacro:capsule radius="${radius}" a="${[a[0], m*wa, a[2]]}" b="${[b[0], m*wb, b[2]]}" colour="${colour}"/>
    <visual>
      <origin xyz="${(a[0] + b[0])/2} ${m*min(wa, wb)/2} ${(a[2] + b[2])/2}"
              rpy="${m*atan2(wa - wb, length)} ${atan2(b[0] - a[0], b[2] - a[2])} 0"/>
      <geometry><box size="${1.985*radius} ${max(wa, wb)} ${length}"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="moving" params="name parent child axis bounds xyz:='0 0 0' rpy:='0 0 0' type:=revolute
                                     mimic:='' prefix:=^">
    <joint name="${name}" type="${type}">
      <parent link="${prefix}${parent}"/>
      <child link="${prefix}${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="${axis}"/>
      <limit lower="${bounds[0]}" upper="${bounds[1]}" effort="100" velocity="30"/>
      <xacro:if value="${mimic != ''}"><mimic joint="${mimic}"/></xacro:if>
    </joint>
  </xacro:macro>

  <!-- One axis of a joint that has several. It ends in an invisible link, `<name>_link`. -->
  <xacro:macro name="gimbal" params="name parent axis bounds xyz:='0 0 0' rpy:='0 0 0' mimic:='' prefix:=^">
    <xacro:moving name="${name}" parent="${parent}" child="${name}_link" axis="${axis}" bounds="${bounds}"
                  xyz="${xyz}" rpy="${rpy}" mimic="${mimic}"/>
    <link name="${prefix}${name}_link"/>
  </xacro:macro>
</robot>
