<?xml version="1.0"?>
<!-- The pieces that the mannequin is made of. Link names take the caller's `prefix`. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="wood"><color rgba="0.89 0.75 0.57 1"/></material>
  <material name="cloth"><color rgba="0.22 0.47 0.62 1"/></material>
  <material name="dark"><color rgba="0.17 0.20 0.25 1"/></material>

  <xacro:macro name="ball" params="radius xyz:='0 0 0' colour:=wood">
    <visual>
      <origin xyz="${xyz}"/>
      <geometry><sphere radius="${radius}"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <!-- A rod with round ends, from point a to point b. -->
  <xacro:macro name="capsule" params="radius a b colour:=wood">
    <xacro:property name="dx" value="${b[0] - a[0]}"/>
    <xacro:property name="dy" value="${b[1] - a[1]}"/>
    <xacro:property name="dz" value="${b[2] - a[2]}"/>
    <visual>
      <origin xyz="${a[0] + dx/2} ${a[1] + dy/2} ${a[2] + dz/2}"
              rpy="0 ${atan2(hypot(dx, dy), dz)} ${atan2(dy, dx)}"/>
      <geometry><cylinder radius="${radius}" length="${hypot(dx, dy, dz)}"/></geometry>
      <material name="${colour}"/>
    </visual>
    <xacro:ball radius="${radius}" xyz="${a[0]} ${a[1]} ${a[2]}" colour="${colour}"/>
    <xacro:ball radius="${radius}" xyz="${b[0]} ${b[1]} ${b[2]}" colour="${colour}"/>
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
